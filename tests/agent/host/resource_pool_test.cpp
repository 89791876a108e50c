#include "agent/host/resource_pool.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <numeric>
#include <random>
#include <thread>

#include "io/files/files.hpp"
#include "tests/support/printers.hpp"

namespace tunemq::agent {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

Host machine(int cores, int gpus = 0) {
  Host host{.cores = std::vector<std::int64_t>(cores), .cpus = Amount::whole(cores)};
  std::iota(host.cores.begin(), host.cores.end(), 0);
  for (int gpu = 0; gpu < gpus; ++gpu)
    host.gpus.push_back({std::to_string(gpu), std::to_string(gpu)});
  return host;
}

Host offering(double cpus, Host host, bool stated) {
  host.cpus = Amount::of(cpus);
  host.cpus_stated = stated;
  return host;
}

Demand demand(double cpus, double gpus = 0) { return {Amount::of(cpus), Amount::of(gpus)}; }

std::vector<Reservation> fill(ResourcePool& pool, const Demand& each) {
  std::vector<Reservation> held;
  while (auto reservation = pool.reserve(each)) held.push_back(*std::move(reservation));
  return held;
}

std::vector<std::int64_t> cores_of(const std::vector<Reservation>& held) {
  std::vector<std::int64_t> cores;
  for (const Reservation& reservation : held) {
    const auto& own = reservation.confinement().placement.cores;
    cores.insert(cores.end(), own.begin(), own.end());
  }
  return cores;
}

class Pool : public testing::Test {
 protected:
  /// Each has its own open file, so they meet as the pools of separate processes do.
  ResourcePool agent(Host host, Seconds yield_time = Seconds{3600}) const {
    return must(ResourcePool::open(std::move(host), {folder_, true, yield_time}));
  }

  io::TemporaryFolder root_ = must(io::TemporaryFolder::make());
  std::string folder_ = root_.path() + "/host";
};

TEST_F(Pool, NeverLetsAFractionSpanTwoDevices) {
  ResourcePool pool = agent(machine(64, 8));
  EXPECT_EQ(fill(pool, demand(1, 0.15)).size(), 48U);
  EXPECT_EQ(pool.free(), pool.host().capacity());
}

TEST_F(Pool, PassesOverTheDevicesThatItIsToAvoid) {
  ResourcePool pool = agent(machine(4, 2));
  const Reservation first = pool.reserve(demand(1, 0.5)).value();
  const Reservation second = pool.reserve(demand(1, 0.5), first.confinement().placement).value();

  EXPECT_THAT(first.confinement().placement.gpus, ElementsAre("0"));
  EXPECT_THAT(second.confinement().placement.gpus, ElementsAre("1"));
  EXPECT_FALSE(pool.reserve(demand(1, 0.5), {.gpus = {"0", "1"}}));
}

TEST_F(Pool, AgreesWithTheBrokerWhenAlone) {
  for (const Host& cpus :
       {machine(4, 3), offering(2.5, machine(8, 3), false), offering(6, machine(2, 3), true)}) {
    Host host = cpus;
    host.memory = 100;
    host.custom["seats"] = Amount::whole(3);
    ResourcePool pool = agent(host);
    std::mt19937 random{7};
    const auto some = [&] { return std::array{0.0, 0.15, 0.5, 1.0, 1.5, 2.0}.at(random() % 6); };
    std::vector<Reservation> held;
    for (int turn = 0; turn < 500; ++turn) {
      if (!held.empty() && random() % 2 == 0)
        held.erase(held.begin() + static_cast<int>(random() % held.size()));
      Demand wanted = demand(some(), some());
      wanted.memory = static_cast<int>(random() % 40);
      wanted.custom = {{"seats", Amount::of(some())}};
      Capacity expected = pool.free();

      auto reservation = pool.reserve(wanted);

      ASSERT_EQ(reservation.has_value(), take(expected, wanted)) << turn;
      ASSERT_EQ(pool.free(), expected) << turn;
      if (reservation) held.push_back(*std::move(reservation));
    }
    held.clear();
    EXPECT_EQ(pool.free(), host.capacity());
  }
}

TEST_F(Pool, ConfinesAWorkerToItsCoresAndDevices) {
  Host host = machine(4, 2);
  host.xpus = {{"3", "3"}};
  ResourcePool pool = agent(host);
  const Reservation plain = pool.reserve(demand(1)).value();
  const Reservation large =
      pool.reserve({Amount::whole(2), Amount::whole(2), Amount::of(0.5)}).value();

  const Variables& few = plain.confinement().set;
  EXPECT_EQ(few.at("OMP_NUM_THREADS"), "1");
  EXPECT_EQ(few.at("CUDA_VISIBLE_DEVICES") + few.at("ROCR_VISIBLE_DEVICES") +
                few.at("HIP_VISIBLE_DEVICES"),
            "");
  EXPECT_EQ(few.at("ONEAPI_DEVICE_SELECTOR"), "*:*;!*:gpu");
  EXPECT_THAT(plain.confinement().drop, Contains("GOMP_CPU_AFFINITY"));
  const Variables& many = large.confinement().set;
  EXPECT_THAT(large.confinement().placement.cores, ElementsAre(1, 2));
  EXPECT_EQ(many.at("OPENBLAS_NUM_THREADS"), "2");
  EXPECT_EQ(many.at("CUDA_VISIBLE_DEVICES"), "0,1");
  EXPECT_EQ(many.at("ONEAPI_DEVICE_SELECTOR"), "level_zero:3");
}

TEST_F(Pool, ShowsAmdGpusWithoutCudasList) {
  Host host = machine(1, 1);
  host.gpu_vendor = GpuVendor::amd;
  const Reservation held = agent(host).reserve(demand(1, 1)).value();
  EXPECT_EQ(held.confinement().set.at("ROCR_VISIBLE_DEVICES"), "0");
  EXPECT_THAT(held.confinement().drop, Contains("CUDA_VISIBLE_DEVICES"));
}

TEST_F(Pool, TheSharesOfAgentsWithTheSameCoresAddUpToThoseCores) {
  std::vector<ResourcePool> pools;
  for (int count = 0; count < 3; ++count) pools.emplace_back(agent(machine(2))).join_hosts_agents();
  const auto sum_of = [&pools](Shares CpuShare::* shares) {
    Amount sum;
    for (ResourcePool& pool : pools) {
      static_cast<void>(pool.free());
      sum += total(pool.cpu_share().value().*shares);
    }
    return sum;
  };
  EXPECT_EQ(sum_of(&CpuShare::all), Amount::whole(2));

  const Reservation held = pools[1].reserve(demand(1.5)).value();
  EXPECT_EQ(sum_of(&CpuShare::all), Amount::whole(2));
  EXPECT_EQ(sum_of(&CpuShare::free), Amount::of(0.5));
}

TEST_F(Pool, WaitsForTheCoresOfOtherAgentsAndSaysSo) {
  ResourcePool first = agent(machine(2));
  ResourcePool second = agent(machine(2));
  auto held = fill(first, demand(1));

  EXPECT_EQ(total(second.free().cpus), Amount{});
  EXPECT_THAT(second.note(), Optional(HasSubstr("hold every core")));
  held.pop_back();
  EXPECT_EQ(total(second.free().cpus), Amount::whole(1));
  EXPECT_EQ(second.note(), std::nullopt);
  EXPECT_THAT(cores_of(fill(second, demand(1))), ElementsAre(1));
}

TEST_F(Pool, SharesOneDeviceBetweenAgentsAroundHoles) {
  ResourcePool first = agent(machine(16, 1));
  ResourcePool second = agent(machine(16, 1));
  auto held = fill(first, demand(1, 0.25));
  held.erase(held.begin());
  held.erase(held.begin() + 1);

  EXPECT_THAT(second.free().gpus, ElementsAre(Amount::of(0.5)));
  EXPECT_FALSE(second.reserve(demand(1, 0.6)));
  const auto half = second.reserve(demand(1, 0.5));
  EXPECT_TRUE(half);
  EXPECT_FALSE(first.reserve(demand(1, 0.01)));
}

TEST_F(Pool, PutsContainersWithQuotasOnDifferentCores) {
  ResourcePool first = agent(offering(2, machine(64), false));
  ResourcePool second = agent(offering(2, machine(64), false));
  const auto held = fill(first, demand(1));
  EXPECT_THAT(cores_of(held), ElementsAre(0, 1));
  EXPECT_THAT(cores_of(fill(second, demand(1))), ElementsAre(2, 3));
}

TEST_F(Pool, SpreadsMoreCpusThanCoresEvenly) {
  ResourcePool pool = agent(offering(5, machine(2), true));
  EXPECT_THAT(cores_of(fill(pool, demand(1))), ElementsAre(0, 1, 0, 1, 0));
}

TEST_F(Pool, WithStatedCpusPrefersUnclaimedCoresButWaitsOnlyForDevices) {
  ResourcePool first = agent(offering(2, machine(2, 1), true));
  ResourcePool second = agent(offering(2, machine(2, 1), true));
  const auto held = first.reserve(demand(1, 1));

  EXPECT_THAT(cores_of(fill(second, demand(1))), ElementsAre(1, 0));
  EXPECT_FALSE(second.reserve(demand(1, 1)));
}

TEST_F(Pool, LeavesFreedCoresToAWaitingAgentUntilTheyAreEven) {
  ResourcePool first = agent(machine(4));
  ResourcePool second = agent(machine(4));
  std::vector<Reservation> ours = fill(first, demand(1));
  std::vector<Reservation> theirs;

  for (int trial = 0; trial < 10; ++trial) {
    EXPECT_EQ(total(second.free().cpus), Amount{});
    ours.pop_back();
    if (auto again = first.reserve(demand(1))) ours.push_back(*std::move(again));
    if (auto turn = second.reserve(demand(1))) theirs.push_back(*std::move(turn));
  }

  EXPECT_EQ(ours.size(), 2U);
  EXPECT_EQ(theirs.size(), 2U);
}

TEST_F(Pool, TakesBackCoresThatAWaitingAgentDoesNotUse) {
  ResourcePool busy = agent(machine(2), Seconds{0.01});
  ResourcePool idle = agent(machine(2));
  auto held = fill(busy, demand(1));
  ASSERT_EQ(total(idle.free().cpus), Amount{});
  held.pop_back();

  EXPECT_FALSE(busy.reserve(demand(1)));
  std::this_thread::sleep_for(Seconds{0.02});
  EXPECT_TRUE(busy.reserve(demand(1)));
  EXPECT_TRUE(busy.reserve(demand(1)));
}

TEST_F(Pool, NeverOverReservesUnderARace) {
  std::array<std::atomic<int>, 2> tenths{};
  std::atomic<int> granted = 0;
  const auto compete = [&](int share) {
    ResourcePool pool = agent(machine(8, 2));
    for (int turn = 0; turn < 1000; ++turn) {
      const auto held = pool.reserve(demand(1, share / 10.0));
      if (!held) continue;
      auto& used = tenths.at(std::stoul(held->confinement().placement.gpus.at(0)));
      EXPECT_LE(used += share, 10);
      if (turn % 50 == 0) std::this_thread::yield();
      used -= share;
      ++granted;
    }
  };
  std::vector<std::jthread> agents;
  for (const int share : {3, 4, 7, 10}) agents.emplace_back(compete, share);
  agents.clear();
  EXPECT_GT(granted, 0);
}

TEST_F(Pool, GetsBackWhatAKilledAgentHeld) {
  const pid_t child = ::fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    const auto held = agent(machine(2)).reserve(demand(2));
    ::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  ResourcePool pool = agent(machine(2));
  EXPECT_FALSE(pool.reserve(demand(1)));

  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);

  EXPECT_TRUE(pool.reserve(demand(2)));
}

TEST_F(Pool, MakesItsFolderForAllUsersWhateverTheUmask) {
  const mode_t usual = ::umask(077);
  agent(machine(1));
  ::umask(usual);
  struct stat status{};
  ASSERT_EQ(::stat(folder_.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 07777U, 01777U);
  ASSERT_EQ(::stat((folder_ + "/claims").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 07777U, 0666U);
}

TEST_F(Pool, FollowsNoPlantedLink) {
  const std::string victim = root_.path() + "/victim";
  const auto refusal = [&](const std::string& folder) {
    return ResourcePool::open(machine(1), {folder, true}).failure().message;
  };
  must(io::make_folders(folder_));
  ASSERT_EQ(::symlink(victim.c_str(), (folder_ + "/claims").c_str()), 0);
  ASSERT_EQ(::symlink(root_.path().c_str(), (root_.path() + "/link").c_str()), 0);

  EXPECT_THAT(refusal(folder_), HasSubstr("TUNEMQ_HOST_DIR: cannot open"));
  EXPECT_THAT(refusal(root_.path() + "/link/"), HasSubstr("links are refused"));
  EXPECT_FALSE(io::exists(victim));
  EXPECT_FALSE(io::exists(root_.path() + "/claims"));
}

TEST_F(Pool, WorksAloneWithAWarningIfTheDefaultFolderIsUnusable) {
  must(io::replace_file(folder_, "a file"));
  ResourcePool pool = must(ResourcePool::open(machine(2), {folder_, false}));
  EXPECT_THAT(pool.host().warnings, ElementsAre(HasSubstr("TUNEMQ_HOST_DIR")));
  EXPECT_THAT(cores_of(fill(pool, demand(1))), ElementsAre(0, 1));
}

}  // namespace
}  // namespace tunemq::agent
