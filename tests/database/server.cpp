#include "tests/database/server.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

constexpr std::chrono::milliseconds kPause{100};
constexpr int kMostPauses = 3000;

int free_port() {
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const bool found = ::bind(listener, generic, size) == 0 && ::getsockname(listener, generic, &size) == 0;
  ::close(listener);
  if (!found) throw std::runtime_error("found no free port");
  return ntohs(address.sin_port);
}

/// The first line that a command prints.
std::string must(const Folder& folder, const std::string& command) {
  const Outcome outcome = shell(folder, command);
  if (outcome.status != 0) {
    throw std::runtime_error(
        fmt::format("{}\n{}{}\nscripts/test installs the servers.", command, outcome.out, outcome.err));
  }
  return outcome.out.substr(0, outcome.out.find('\n'));
}

std::string servers_prefix() {
  const char* const prefix = std::getenv("TENON_TEST_SERVERS");
  return prefix != nullptr ? prefix : "";
}

}  // namespace

Server::Process::~Process() {
  if (id == 0) return;
  ::kill(id, stop_signal);
  ::waitpid(id, nullptr, 0);
}

Server::Server(Product product) : product_(product), prefix_(servers_prefix()), port_(free_port()) {
  product == Product::postgresql ? start_postgresql() : start_mysql();
}

void Server::run(std::string_view sql) const {
  folder_.write("input.sql", sql);
  must(folder_, client_ + " <input.sql");
}

std::string Server::uri() const {
  return fmt::format("postgresql://reader:${{env.PASSWORD}}@127.0.0.1:{}/shop", port_);
}

std::string Server::odbc(std::string_view user) const {
  const bool postgresql = product_ == Product::postgresql;
  const std::string pattern = prefix_.empty()
                                  ? (postgresql ? "/usr/lib/*/odbc/psqlodbcw.so" : "/usr/lib/*/odbc/libmaodbc.so")
                                  : fmt::format("'{}'/lib/{}", prefix_, postgresql ? "psqlodbcw.so" : "libmyodbc*w.so");
  return fmt::format("odbc:DRIVER={};SERVER=127.0.0.1;PORT={};DATABASE=shop;UID={};PWD=${{env.PASSWORD}}",
                     must(folder_, "ls " + pattern), port_, user);
}

// Every setting that could change how a value is spelt is an unusual one.
void Server::start_postgresql() {
  const std::string bin =
      prefix_.empty() ? must(folder_, "ls -d /usr/lib/postgresql/*/bin | sort -rV") : prefix_ + "/bin";
  // It will not run as root. Where no other user can reach its programs, a user namespace gives root another number.
  std::string as_user;
  if (::geteuid() == 0) {
    as_user = "setpriv --reuid=65534 --regid=65534 --clear-groups";
    if (shell(folder_, fmt::format("{} test -x '{}/initdb'", as_user, bin)).status == 0) {
      must(folder_, "chown 65534 .");
    } else {
      as_user = "unshare --user";
    }
  }
  must(folder_, fmt::format("{} '{}/initdb' -D data -U admin -A trust -E LATIN9 --no-locale --no-sync", as_user, bin));
  folder_.write("data/pg_hba.conf", "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n");
  const std::string psql =
      fmt::format("PGCLIENTENCODING=UTF8 '{}/psql' -XAtq -v ON_ERROR_STOP=1 -h 127.0.0.1 -p {} -U admin", bin, port_);
  client_ = psql + " postgres";
  start(fmt::format("{} setpriv --pdeathsig QUIT '{}/postgres' -D data -h 127.0.0.1 -p {} -k '' -F -c jit=off "
                    "-c DateStyle=German -c TimeZone=Asia/Kathmandu -c extra_float_digits=-10 -c bytea_output=escape",
                    as_user, bin, port_),
        SIGQUIT);
  run(fmt::format("CREATE DATABASE shop; CREATE USER reader PASSWORD '{}' IN ROLE pg_read_all_data;", kPassword));
  client_ = psql + " shop";
}

void Server::start_mysql() {
  const std::string options =
      fmt::format("--no-defaults --datadir='{0}/data' --tmpdir='{0}' --secure-file-priv='{0}' {1}",
                  folder_.path().string(), ::geteuid() == 0 ? "--user=root" : "");
  std::string server;
  if (is_mariadb()) {
    must(folder_,
         fmt::format("mariadb-install-db {} --auth-root-authentication-method=normal --skip-test-db", options));
    server = fmt::format("/usr/sbin/mariadbd {}", options);
    client_ = "mariadb";
  } else {
    server = fmt::format("'{}/bin/mysqld' {} --mysqlx=OFF --skip-log-bin --performance-schema=OFF", prefix_, options);
    must(folder_, server + " --initialize-insecure");
    client_ = fmt::format("'{}/bin/mysql'", prefix_);
  }
  const std::string socket = fmt::format("--socket='{}/socket'", folder_.path().string());
  client_ += fmt::format(" --no-defaults {} -u root -BN --default-character-set=utf8mb4", socket);
  start(fmt::format("setpriv --pdeathsig KILL {} {} --bind-address=127.0.0.1 --port={} --default-time-zone=+05:45 "
                    "--character-set-server=latin1 --sql-mode=",
                    server, socket, port_),
        SIGKILL);
  run(
      fmt::format("CREATE DATABASE shop; CREATE USER reader IDENTIFIED BY '{0}', guest IDENTIFIED BY '{0}';"
                  "GRANT SELECT, CREATE TEMPORARY TABLES ON shop.* TO reader; GRANT SELECT ON shop.* TO guest;",
                  kPassword));
  client_ += " shop";
}

void Server::start(const std::string& command, int stop_signal) {
  std::array<std::string, 3> words{
      "sh", "-c", fmt::format("cd '{}' && exec {} </dev/null >log 2>&1", folder_.path().string(), command)};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  process_.stop_signal = stop_signal;
  if (::posix_spawnp(&process_.id, "sh", nullptr, nullptr, arguments.data(), environ) != 0) {
    throw std::runtime_error("cannot start " + command);
  }
  for (int pauses = 0; shell(folder_, "echo 'SELECT 1' | " + client_).status != 0; ++pauses) {
    if (::waitpid(process_.id, nullptr, WNOHANG) != 0) process_.id = 0;
    if (process_.id == 0 || pauses == kMostPauses)
      throw std::runtime_error(command + "\n" + folder_.read("log").value_or(""));
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace tenon::test
