// What flags, counters, buffer ids and phases have in common: the nth wait takes what the nth set carried.
#pragma once

#include <string>

#include "../check/access.hpp"
#include "../check/clock.hpp"
#include "../support/queue.hpp"
#include "costs.hpp"

namespace ptosim::machine {

struct Token {
    Clock clock;
    Cycles arrival = 0;
    Origin origin;
    Actor sender;
};

struct Channel {
    enum class Kind : uint8_t { Flag, Counter, BlockCounter, Buffer, Phase };
    static constexpr uint64_t kCounterLimit = 15;

    // Where a wait stands in its pipe's work.
    struct Mark {
        uint32_t epoch;
        int32_t lane;
    };

    Kind kind;
    int id;
    Pipe source, target;  // of a flag
    Actor owner;          // the core that waits

    // In program order.
    uint64_t sets_issued = 0, waits_issued = 0;
    bool set_came_last = false;
    Origin last_set, last_get;

    // In the order of execution.
    uint64_t delivered = 0, taken = 0;
    Queue<Token> pending;
    Token last_taken;
    Origin last_wait;
    Mark marks[kCounterLimit + 1];

    Channel(Kind of_kind, int number, Actor waiter, Pipe from, Pipe to)
        : kind(of_kind), id(number), source(from), target(to), owner(waiter) {}

    bool is_counter() const { return kind == Kind::Counter || kind == Kind::BlockCounter; }
    bool has_delivered(uint64_t ticket) const { return ticket < delivered; }
    Mark& mark_of(uint64_t ticket) { return marks[ticket % (kCounterLimit + 1)]; }

    Token& deliver() {
        constexpr size_t kMostPending = 1 << 15;  // more than a queue can hold waits for
        if (pending.size() == kMostPending) take(taken);
        ++delivered;
        return pending.push();
    }

    // Skips any older tokens. A ticket that was itself skipped gets a later token, which orders no less.
    const Token& take(uint64_t ticket) {
        for (; taken <= ticket; ++taken, pending.pop()) last_taken = std::move(pending.front());
        return last_taken;
    }

    std::string name() const {
        constexpr const char* kNames[] = {"", "cores", "intra", "buffer", "phase"};
        if (kind == Kind::Flag) return formatted("%s>%s:%d", label(source), label(target), id);
        return formatted("%s:%d", kNames[static_cast<int>(kind)], id);
    }
    std::string description() const {
        constexpr const char* kNames[] = {"", "cross-core id", "intra-block id", "buffer id", "phase handshake"};
        if (kind == Kind::Flag) return formatted("the flag from %s to %s with id %d", label(source), label(target), id);
        return formatted("%s %d", kNames[static_cast<int>(kind)], id);
    }
};

// A cross-core signal on its way: once every sender has given one, each receiver's counter gets one.
struct Rendezvous {
    std::vector<Queue<Token>> senders;
    std::vector<Channel*> receivers;
    size_t waiting = 0;  // senders with a signal pending
    Channel::Kind kind = Channel::Kind::Counter;
    int id = 0;
    bool spans_blocks = false;

    // A counter like its receivers', by which to name it.
    Channel counter() const { return Channel(kind, id, {}, Pipe::S, Pipe::S); }
};

}  // namespace ptosim::machine
