#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "tests/support/folder.hpp"

namespace tenon::test {

/// Needs escaping in both a URI and a connection string.
inline constexpr std::string_view kPassword = "p@ss/w;o}r=d%41 #";

/// A private database server on a free loopback port. It ends with this object, or with the process if that is killed.
///
/// Its programs are those of the conda environment in TENON_TEST_SERVERS, or else the system's. The user `reader`, with
/// `kPassword`, can read the database `shop`.
class Server {
 public:
  enum class Product : uint8_t { postgresql, mysql };

  explicit Server(Product product);

  /// A shell command that runs SQL from its standard input as the administrator, and prints bare values.
  [[nodiscard]] const std::string& client() const { return client_; }
  void run(std::string_view sql) const;
  /// Where the server may read and write files.
  [[nodiscard]] const Folder& folder() const { return folder_; }

  /// Values for `database`, which take the password from `${env.PASSWORD}`.
  [[nodiscard]] std::string uri() const;
  [[nodiscard]] std::string odbc(std::string_view user = "reader") const;

  /// Whether its ODBC driver is MariaDB's. conda-forge has only MySQL.
  [[nodiscard]] bool is_mariadb() const { return product_ == Product::mysql && prefix_.empty(); }

 private:
  struct Process {
    pid_t id = 0;
    int stop_signal = 0;
    ~Process();
  };

  void start_postgresql();
  void start_mysql();
  void start(const std::string& command, int stop_signal);

  Product product_;
  std::string prefix_;
  int port_;
  Folder folder_;
  std::string client_;
  Process process_;
};

}  // namespace tenon::test
