// Which findings a report shows.
#pragma once

#include <set>

#include "../check/findings.hpp"

namespace ptosim::machine {

// Garbage that an instruction read or made while it raced is an effect of the race, and is left out.
inline std::vector<const Finding*> select_findings(const Findings& findings, Grade grade) {
    std::set<const void*> racing;
    for (const Finding& finding : findings.all()) {
        if (finding.rule.kind != Fault::Race || finding.rule.grade != Grade::Error) continue;
        for (const Party& party : finding.parties) racing.insert(party.origin.site);
    }
    std::vector<const Finding*> selected;
    for (const Finding& finding : findings.all()) {
        const bool is_effect =
            finding.rule.kind == Fault::Uninitialized && racing.count(finding.parties.back().origin.site);
        if (finding.rule.grade == grade && !is_effect) selected.push_back(&finding);
    }
    return selected;
}

}  // namespace ptosim::machine
