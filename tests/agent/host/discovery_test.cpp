#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>

#include "agent/host/confinement.hpp"
#include "agent/host/host.hpp"
#include "io/files/files.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Ids = std::vector<std::string>;

constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;

/// A host of 64 cores and 256 GiB, made of files.
class Discovery : public testing::Test {
 protected:
  Discovery() {
    std::iota(sources_.affinity.begin(), sources_.affinity.end(), 0);
    write("/proc/meminfo", "MemTotal:       268435456 kB\nMemFree: 1 kB\n");
  }

  void write(const std::string& path, const std::string& content) const {
    must(io::make_folders(root_.path() + path.substr(0, path.rfind('/'))));
    must(io::replace_file(root_.path() + path, content));
  }

  void add_amd_node(int node, int minor, const std::string& serial, bool in_dev = true) const {
    write("/sys/class/kfd/kfd/topology/nodes/" + std::to_string(node) + "/properties",
          "cpu_cores_count 0\nsimd_count " + std::string(minor == 0 ? "0" : "440") +
              "\ndrm_render_minor " + std::to_string(minor) + "\nunique_id " + serial + "\n");
    write("/dev/kfd", "");
    if (in_dev) write("/dev/dri/renderD" + std::to_string(minor), "");
  }

  void add_card(int minor, const std::string& model, const std::string& address) const {
    const std::string name = "renderD" + std::to_string(minor);
    write("/sys/class/drm/" + name + "/device/uevent",
          "DRIVER=any\nPCI_ID=" + model + "\nPCI_SLOT_NAME=" + address + "\n");
    write("/dev/dri/" + name, "");
  }

  Host discover(const Variables& environment = {}, const HostOptions& options = {}) {
    sources_.environment = environment;
    return discover_host(options, sources_);
  }

  /// `mode` is one of tests/support/fake_nvml.cpp.
  Host discover_nvidia(const char* mode, const Variables& environment = {}) {
    sources_.nvml = FAKE_NVML;
    ::setenv("FAKE_NVML", mode, 1);
    Host host = discover(environment);
    ::unsetenv("FAKE_NVML");
    return host;
  }

  /// The variables of a trial that gets all the host's devices.
  static Variables trial_variables(const Host& host) { return confine(host.ids(), 1, host).set; }

  Ids gpus_with(const std::string& visible) {
    return discover({{"CUDA_VISIBLE_DEVICES", visible}}).ids().gpus;
  }

  io::TemporaryFolder root_ = must(io::TemporaryFolder::make());
  HostSources sources_{.root = root_.path(),
                       .nvml = root_.path() + "/absent.so",
                       .topology = "package:2 core:16 pu:2",
                       .affinity = std::vector<std::int64_t>(64)};
};

TEST_F(Discovery, FindsEverythingOnAHostWithNoLimits) {
  const Host host = discover();
  EXPECT_EQ(host.capacity(),
            (Capacity{.cpus = Shares(64, Amount::whole(1)), .memory = 256 * kGibibyte}));
  EXPECT_THAT(host.warnings, IsEmpty());
}

TEST_F(Discovery, OrdersPhysicalCoresBeforeTheirSiblings) {
  sources_.affinity = {0, 1, 2, 3, 5};
  EXPECT_THAT(discover().cores, ElementsAre(0, 2, 5, 1, 3));
}

TEST_F(Discovery, TakesTheTightestQuotaAmongAncestorsUnderCgroupV2) {
  write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  write("/proc/self/cgroup", "0::/pod/box\n");
  write("/sys/fs/cgroup/pod/cpu.max", "200000 100000\n");
  write("/sys/fs/cgroup/pod/memory.max", "max\n");
  write("/sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
  write("/sys/fs/cgroup/pod/box/memory.max", "1073741824\n");

  const Host host = discover();

  EXPECT_EQ(host.cpus, Amount::whole(2));
  EXPECT_EQ(host.memory, kGibibyte);
  EXPECT_EQ(host.cores.size(), 64U);
}

TEST_F(Discovery, ReadsAContainersOwnGroupUnderCgroupV1) {
  write("/proc/self/mountinfo",
        "31 1 0:27 /docker/a /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 1 0:28 /docker/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 1 0:29 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  write("/proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n");
  const auto with_quotas = [&](const std::string& cpu, const std::string& memory) {
    write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", cpu + "\n");
    write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write("/sys/fs/cgroup/memory/memory.limit_in_bytes", memory + "\n");
    const Capacity capacity = discover().capacity();
    return std::pair{total(capacity.cpus).number(), capacity.memory / kGibibyte};
  };

  EXPECT_THAT(with_quotas("200000", "2147483648"), testing::Pair(2, 2));
  EXPECT_THAT(with_quotas("-1", "9223372036854771712"), testing::Pair(64, 256));
  EXPECT_EQ(with_quotas("250000", "-1").first, 2.5);
  EXPECT_EQ(with_quotas("10000", "-1").first, 1);
}

TEST_F(Discovery, TakesTheUsersWordOverWhatItFinds) {
  sources_.affinity = {4, 5};
  const Host host = discover(
      {{"CUDA_VISIBLE_DEVICES", "0"}},
      {.cpus = 3, .gpus = Ids{"a", "b"}, .xpus = Ids{"7"}, .memory = 5, .custom = {{"seats", {}}}});

  EXPECT_THAT(host.ids().cores, ElementsAre(4, 5, 4));
  EXPECT_THAT(host.ids().gpus, ElementsAre("a", "b"));
  EXPECT_THAT(host.ids().xpus, ElementsAre("7"));
  EXPECT_EQ(host.capacity().memory, 5);
  EXPECT_TRUE(host.capacity().custom.contains("seats"));
}

TEST_F(Discovery, ListsNvidiaGpusByUuid) {
  sources_.nvml = FAKE_NVML;
  const Host host = discover();
  EXPECT_THAT(host.ids().gpus, ElementsAre("GPU-a1-00", "GPU-b1-00", "GPU-c1-00", "GPU-d1-00"));
  EXPECT_EQ(host.gpus.at(0).model, "Fake GPU");
}

TEST_F(Discovery, ReadsCudaVisibleDevicesAsCudaDoes) {
  sources_.nvml = FAKE_NVML;
  EXPECT_THAT(gpus_with("2,3"), ElementsAre("2", "3"));
  EXPECT_THAT(gpus_with("GPU-d1, GPU-a1-00,3"), ElementsAre("GPU-d1", "GPU-a1-00"));
  EXPECT_THAT(gpus_with("1,9,2"), ElementsAre("1"));
  EXPECT_THAT(gpus_with("MIG-x,MIG-y"), ElementsAre("MIG-x", "MIG-y"));
  EXPECT_THAT(gpus_with(""), IsEmpty());
  EXPECT_THAT(gpus_with("-1"), IsEmpty());
}

TEST_F(Discovery, TrustsCudaVisibleDevicesWhereThereIsNoDriverToAsk) {
  EXPECT_THAT(gpus_with("2,3"), ElementsAre("2", "3"));
  EXPECT_THAT(gpus_with("-1"), IsEmpty());
  EXPECT_THAT(gpus_with("NoDevFiles"), IsEmpty());
}

TEST_F(Discovery, KnowsAGpuAsTheSameHoweverItIsNamed) {
  sources_.nvml = FAKE_NVML;
  EXPECT_EQ(discover({}, {.gpus = Ids{"2"}}).gpus.at(0).identity, discover().gpus.at(2).identity);
}

TEST_F(Discovery, WarnsOfADriverThatDoesNotAnswer) {
  const Host host = discover_nvidia("broken", {{"CUDA_VISIBLE_DEVICES", "0"}});

  EXPECT_THAT(host.gpus, IsEmpty());
  EXPECT_THAT(host.warnings, ElementsAre(HasSubstr("version mismatch")));
}

TEST_F(Discovery, GivesTrialsNumbersInTheOrderOfTheBus) {
  const Variables all = trial_variables(discover_nvidia(""));
  EXPECT_EQ(all.at("CUDA_VISIBLE_DEVICES"), "0,1,2,3");
  EXPECT_EQ(all.at("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");

  const Host one = discover_nvidia("reversed", {{"CUDA_VISIBLE_DEVICES", "GPU-a1"}});
  EXPECT_EQ(trial_variables(one).at("CUDA_VISIBLE_DEVICES"), "3");
}

TEST_F(Discovery, GivesTrialsUuidsWhereNumbersAreInDoubt) {
  for (const Host& host :
       {discover_nvidia("locked"), discover_nvidia("", {{"CUDA_DEVICE_ORDER", "FASTEST_FIRST"}})}) {
    EXPECT_EQ(trial_variables(host).at("CUDA_VISIBLE_DEVICES"),
              "GPU-a1-00,GPU-b1-00,GPU-c1-00,GPU-d1-00");
  }
}

TEST_F(Discovery, OffersTheInstancesOfAGpuInMigMode) {
  const Host host = discover_nvidia("mig");

  EXPECT_EQ(trial_variables(host).at("CUDA_VISIBLE_DEVICES"),
            "MIG-x1-00,MIG-y1-00,GPU-c1-00,GPU-d1-00");
  EXPECT_THAT(host.warnings,
              ElementsAre(HasSubstr("GPU-b1-00 is in MIG mode and has no instance")));
}

TEST_F(Discovery, LoadsTheModuleThatCudaNeedsOrSaysThatItIsMissing) {
  write("/dev/nvidiactl", "");
  sources_.nvidia_modprobe = root_.path() + "/modprobe";
  EXPECT_THAT(discover_nvidia("").warnings, ElementsAre(HasSubstr("/dev/nvidia-uvm is missing")));

  const std::string script =
      "#!/bin/sh\n[ \"$*\" = '-u -c=0' ] && : > \"${0%/*}/dev/nvidia-uvm\"\n";
  must(io::replace_file(sources_.nvidia_modprobe, script, io::Durability::cached, 0755));
  EXPECT_THAT(discover_nvidia("").warnings, IsEmpty());
}

TEST_F(Discovery, NamesThePartitionsOfAnAmdGpuByNumber) {
  add_amd_node(1, 128, "7");
  add_amd_node(2, 129, "7");
  add_amd_node(3, 130, "8");

  const Variables variables = trial_variables(discover());
  EXPECT_EQ(variables.at("ROCR_VISIBLE_DEVICES"), "0,1,GPU-0000000000000008");
  EXPECT_EQ(variables.at("HIP_VISIBLE_DEVICES"), "0,1,2");
}

TEST_F(Discovery, HasLevelZeroCountCardsUnlessTheUserHasNumberedTiles) {
  add_card(128, "8086:0BD5", "0000:03:00.0");
  add_card(129, "8086:0BD5", "0000:04:00.0");
  EXPECT_EQ(trial_variables(discover()).at("ZE_FLAT_DEVICE_HIERARCHY"), "COMPOSITE");

  const Variables tiles = trial_variables(discover({{"ONEAPI_DEVICE_SELECTOR", "level_zero:2,3"}}));
  EXPECT_EQ(tiles.at("ONEAPI_DEVICE_SELECTOR"), "level_zero:2,3");
  EXPECT_FALSE(tiles.contains("ZE_FLAT_DEVICE_HIERARCHY"));
}

TEST_F(Discovery, WatchesAContainerWhoseProcessesAreKilledTogether) {
  write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  write("/proc/self/cgroup", "0::/\n");
  write("/sys/fs/cgroup/memory.max", "1000\n");
  write("/sys/fs/cgroup/memory.oom.group", "0\n");
  EXPECT_FALSE(discover().group_killed_whole);

  write("/sys/fs/cgroup/memory.oom.group", "1\n");
  const MemoryGroup group = discover().group_killed_whole.value();
  write("/sys/fs/cgroup/memory.stat", "anon 800\nfile 190\nshmem 100\n");
  EXPECT_FALSE(group.is_nearly_full());
  write("/sys/fs/cgroup/memory.stat", "anon 801\nfile 190\nshmem 100\n");
  EXPECT_TRUE(group.is_nearly_full());
}

TEST_F(Discovery, ListsTheAmdGpusThatItMayOpen) {
  add_amd_node(0, 0, "0");
  add_amd_node(1, 128, "1", false);
  add_amd_node(2, 129, "18446744073709551614");
  add_amd_node(3, 130, "0");
  add_amd_node(10, 131, "255");

  EXPECT_EQ(discover().gpu_vendor, GpuVendor::amd);
  EXPECT_THAT(discover().ids().gpus,
              ElementsAre("GPU-fffffffffffffffe", "1", "GPU-00000000000000ff"));
  EXPECT_THAT(discover({{"ROCR_VISIBLE_DEVICES", "1,2"}, {"HIP_VISIBLE_DEVICES", "1"}}).ids().gpus,
              ElementsAre("GPU-00000000000000ff"));
  EXPECT_THAT(gpus_with("1"), ElementsAre("1"));
}

TEST_F(Discovery, ListsIntelGpusWithCardsFirst) {
  add_card(128, "8086:7D55", "0000:00:02.0");
  add_card(129, "10DE:2330", "0000:01:00.0");
  add_card(130, "8086:56A0", "0000:03:00.0");
  add_card(131, "8086:56A0", "0000:04:00.0");
  const auto xpus_with = [&](const std::string& mask, const std::string& selector) {
    return discover({{"ZE_AFFINITY_MASK", mask}, {"ONEAPI_DEVICE_SELECTOR", selector}}).ids().xpus;
  };

  EXPECT_EQ(discover().xpus.at(2).model, "Intel 8086:7D55");
  EXPECT_THAT(xpus_with("", "level_zero:gpu"), ElementsAre("0", "1", "2"));
  EXPECT_THAT(xpus_with("1,2", "level_zero:1"), ElementsAre("2"));
  EXPECT_THAT(xpus_with("", "*:*;!*:gpu"), IsEmpty());
}

TEST(RealHost, HasCoresAndMemory) {
  const Host host = discover_host({});
  EXPECT_GE(host.cpus, Amount::whole(1));
  EXPECT_LE(host.cpus, Amount::whole(std::ssize(host.cores)));
  EXPECT_GT(host.memory, 0);
}

}  // namespace
}  // namespace tunemq::agent
