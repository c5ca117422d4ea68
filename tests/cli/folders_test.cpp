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

}  // namespace
}  // namespace tenon::test
