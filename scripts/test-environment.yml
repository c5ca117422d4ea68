# The database servers and ODBC drivers that the tests use. conda-forge has MySQL, but no MariaDB server.
name: tenon-servers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mysql-client
  - mysql-connector-odbc
  - mysql-server
  - postgresql
  - psqlodbc
