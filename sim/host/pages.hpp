// Address space from the host, and pools that keep it between launches so that a launch maps nothing.
#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "sanitizers.hpp"

namespace ptosim::machine {

// Zero-filled pages that cost nothing until they are touched.
class Pages {
  public:
    explicit Pages(size_t bytes) : bytes_(bytes) {
        start_ = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start_ == MAP_FAILED) throw std::bad_alloc();
        madvise(start_, bytes, MADV_NOHUGEPAGE);  // they are sparsely used
    }
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages() {
        allow(start_, bytes_);
        munmap(start_, bytes_);
    }

    char* start() const { return static_cast<char*>(start_); }

  private:
    void* start_;
    size_t bytes_;
};

// Guards what all launches in the process share. A fork never leaves it locked in the child.
inline std::mutex& process_mutex() {
    static std::mutex mutex;
    static const int registered = pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
    static_cast<void>(registered);
    return mutex;
}

// Keeps up to T::kMostKept objects that are no longer in use.
template <typename T>
class Pool {
  public:
    struct GiveBack {
        void operator()(T* item) const {
            std::unique_ptr<T> owned(item);
            const std::lock_guard<std::mutex> lock(process_mutex());
            if (idle().size() < T::kMostKept) idle().push_back(std::move(owned));
        }
    };
    using Lease = std::unique_ptr<T, GiveBack>;

    static Lease take() {
        std::unique_lock<std::mutex> lock(process_mutex());
        if (idle().empty()) {
            lock.unlock();
            return Lease(new T);
        }
        Lease item(idle().back().release());
        idle().pop_back();
        return item;
    }

  private:
    // Never destroyed, because another thread may still be launching when the process exits.
    static std::vector<std::unique_ptr<T>>& idle() {
        static auto* items = new std::vector<std::unique_ptr<T>>;
        return *items;
    }
};

}  // namespace ptosim::machine
