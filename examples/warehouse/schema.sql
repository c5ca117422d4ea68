CREATE TABLE customers (
  customer_key integer PRIMARY KEY,
  customer_id text,
  city text,
  email text,
  valid_from date,
  valid_to date,
  inferred boolean,
  changed_at date
);
INSERT INTO customers (customer_key, city, inferred) VALUES (-1, 'unknown', false);

CREATE TABLE products (
  product_key integer PRIMARY KEY,
  sku text,
  name text,
  category text,
  valid_from date,
  valid_to date,
  changed_at date
);

CREATE TABLE sales (
  order_id integer PRIMARY KEY,
  ordered_on date NOT NULL,
  customer_key integer NOT NULL REFERENCES customers,
  product_key integer NOT NULL REFERENCES products,
  euros numeric(12, 2) NOT NULL
);

CREATE TABLE daily_totals (ordered_on date PRIMARY KEY, euros numeric NOT NULL, as_of date NOT NULL);
