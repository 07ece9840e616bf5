// What a kernel prints.
#pragma once

#include <cstdio>
#include <vector>

#include "../check/access.hpp"

namespace ptosim::machine {

struct Output {
    struct Place {
        size_t offset;  // in `text`
        Origin origin;
        Actor actor;
    };

    std::string text;
    std::vector<Place> places;

    // Empties a block's output into the launch's. That is held only while it has places for the launcher to name.
    void take(Output& later) {
        constexpr size_t kMostHeldBytes = 64 << 20;
        if (later.text.empty()) return;
        for (const Place& place : later.places)
            places.push_back({text.size() + place.offset, place.origin, place.actor});
        text += later.text;
        later = {};
        if (!places.empty() && text.size() <= kMostHeldBytes) return;
        std::fwrite(text.data(), 1, text.size(), stdout);
        std::fflush(stdout);
        *this = {};
    }
};

}  // namespace ptosim::machine
