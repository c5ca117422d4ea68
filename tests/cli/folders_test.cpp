#include <fmt/format.h>

#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace tenon::test {
namespace {

/// A table `t` of two partitions, and a job that looks its rows up in a store of itself.
void write_lake(const Folder& folder) {
  folder.write("t/c=DE/a.csv", "id\n1\n2\n3\n");
  folder.write("t/c=FR/a.csv", "id\n4\n5\n");
  folder.write("job.toml",
               "[main]\nname = 'm'\npath = 't'\n[[lookup]]\nname = 'l'\npath = 't'\nstore = 'kept'\n"
               "key = { id = 'm.id' }\n[[output]]\nname = 'o'\npath = 'out.csv'\n");
}

TEST_CASE("a store is built again when a partition of its source is renamed", "[folders]") {
  const Folder folder;
  write_lake(folder);
  CHECK(shell(folder, "tenon run job.toml && tail -1 out.csv").out == "5,FR,FR\n");
  CHECK(shell(folder, "mv t/c=FR t/c=IT && tenon run job.toml && tail -1 out.csv").out == "5,IT,IT\n");
}

TEST_CASE("shards, check and explain see the partitions of a folder", "[folders]") {
  const Folder folder;
  write_lake(folder);
  CHECK(shell(folder, "tenon check job.toml").status == 0);
  CHECK_THAT(shell(folder, "tenon explain job.toml --file t/c=FR/a.csv --line 3").out, ContainsSubstring("l_c  FR"));
  CHECK(shell(folder,
              "tenon split job.toml --shards 3 > split.json && "
              "for n in 1 2 3; do tenon run job.toml --shard $n/3 --split split.json; done && cat out.part*")
            .out == "id,c,l_c\n1,DE,DE\n2,DE,DE\n3,DE,DE\n4,FR,FR\n5,FR,FR\n");
}

TEST_CASE("a folder takes in what its links lead to, but not a store or a loop", "[folders]") {
  const Folder folder;
  write_lake(folder);
  folder.write("far/a.csv", "id\n6\n");
  const std::string join = "tenon join t far/a.csv -k id";
  CHECK(shell(folder, fmt::format("ln -s ../far t/c=UK && {} | tail -1", join)).out == "6,UK\n");
  CHECK_THAT(shell(folder, "tenon store build far t/kept -k id && " + join).err,
             ContainsSubstring("takes in the store t/kept"));
  CHECK_THAT(shell(folder, "rm -r t/kept && ln -s . t/loop && " + join).err, ContainsSubstring("symbolic links"));
}

TEST_CASE("the cap holds for tiny rows in a partition with a long value", "[folders][memory]") {
  const Folder folder;
  const std::string value(240, 'v');
  const Outcome run = shell(folder, fmt::format("d=t/a={0}/b={0}; mkdir -p $d && yes 1 | head -400000 > $d/a.csv && "
                                                "printf '1\\n1\\n' > l.csv && "
                                                "tenon join t l.csv -k 1 --select b --memory 64MiB | uniq -c",
                                                value));
  CHECK_THAT(run.out, ContainsSubstring("399999 " + value));
}

/// A job that writes `in.csv` to `path`, by its column `k`.
void write_partitioning(const Folder& folder, std::string_view path, std::string_view settings = "") {
  folder.write("job.toml", fmt::format("[main]\npath = 'in.csv'\n[[output]]\nname = 'o'\npath = '{}'\n"
                                       "partition_by = 'k'\n{}\n",
                                       path, settings));
}

TEST_CASE("a thousand partitions, one larger than the cap, are written under it with few open files",
          "[folders][memory]") {
  const Folder folder;
  write_partitioning(folder, "t.csv.zst");
  folder.write("back.toml", "[main]\npath = 't.csv.zst'\n[[output]]\nname = 'o'\npath = '-'\n");
  const Outcome run = shell(folder, R"(
      awk 'BEGIN { print "id,k"; for (i = 0; i < 80000; i++) printf "%01000d,%s\n", i, i % 40 ? "big" : i % 40000 }' > in.csv &&
      (ulimit -n 32 && tenon run job.toml --memory 64MiB) && ls t.csv.zst | wc -l &&
      tenon run back.toml --memory 64MiB | tail -n +2 | cksum &&
      tail -n +2 in.csv | LC_ALL=C sort -s -t, -k2,2 | cksum)");
  INFO(run.err);
  REQUIRE(run.out.starts_with("1001\n"));
  const std::string sums = run.out.substr(5);
  CHECK(sums.substr(0, sums.size() / 2) == sums.substr(sums.size() / 2));
}

TEST_CASE("more partitions than the cap can list are refused before any is written", "[folders][memory]") {
  const Folder folder;
  write_partitioning(folder, "t");
  const Outcome run = shell(folder, "(echo id,k; seq -f 1,%g 200000) > in.csv && tenon run job.toml --memory 64MiB");
  CHECK(run.status == 3);
  CHECK_THAT(run.err, ContainsSubstring("too small for this many partitions"));
  CHECK_FALSE(std::filesystem::exists(folder.path() / "t"));
}

TEST_CASE("a replaced partition keeps its permissions, and a run with no rows replaces none", "[folders]") {
  const Folder folder;
  write_partitioning(folder, "t");
  folder.write("in.csv", "id,k\n");
  CHECK(shell(folder, "tenon run job.toml && ls -A . t").out == ".:\nin.csv\njob.toml\nt\n\nt:\n");
  folder.write("in.csv", "id,k\n1,a\n");
  CHECK(shell(folder,
              "tenon run job.toml && chmod 750 t/k=a && chmod 600 t/k=a/* && tenon run job.toml && "
              "echo id,k > in.csv && tenon run job.toml && stat -c %a t/k=a t/k=a/*")
            .out == "750\n600\n");
}

TEST_CASE("check finds what a partition cannot hold, a sweep compares partitions, and shards refuse them",
          "[folders]") {
  const Folder folder;
  write_partitioning(folder, "t", "quote = false");
  folder.write("in.csv", "id,k\n1,\"a,b\"\n");
  CHECK(shell(folder, "tenon check job.toml").status == 0);
  CHECK(shell(folder, "tenon sweep job.toml --memory 64MiB --threads 1,2").status == 0);
  CHECK_THAT(shell(folder, "tenon split job.toml --shards 2").err, ContainsSubstring("`partition_by`"));
  folder.write("in.csv", "k,id\n1,\"a,b\"\n");
  CHECK_THAT(shell(folder, "tenon check job.toml").out, ContainsSubstring("needs quotes"));
  CHECK_FALSE(std::filesystem::exists(folder.path() / "t"));
}

}  // namespace
}  // namespace tenon::test
