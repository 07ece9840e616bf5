// Which findings a report shows: causes, and not their effects.
#pragma once

#include <set>

#include "../check/findings.hpp"

namespace ptosim::machine {

inline std::set<const void*> sites_with_errors(const Findings& findings, Fault kind) {
    std::set<const void*> sites;
    for (const Finding& finding : findings.all()) {
        if (finding.rule.kind != kind || finding.rule.grade != Grade::Error) continue;
        for (const Party& party : finding.parties) sites.insert(party.origin.site);
    }
    return sites;
}

inline std::vector<const Finding*> select_findings(const Findings& findings, Grade grade) {
    const std::set<const void*> racing = sites_with_errors(findings, Fault::Race);
    const std::set<const void*> using_garbage = sites_with_errors(findings, Fault::Uninitialized);
    const auto is_effect = [&](const Finding& finding) {
        const Fault kind = finding.rule.kind;
        // Garbage that a racing instruction read or made, and warnings about its order.
        if (kind == Fault::Uninitialized || (kind == Fault::Race && grade == Grade::Warning)) {
            return racing.count(finding.parties.back().origin.site) != 0;
        }
        // A gather or scatter that followed a garbage index.
        const bool from_body = finding.rule.name == std::string_view(rules::of_instruction(kind, grade).name);
        return kind == Fault::OutOfBounds && from_body && using_garbage.count(finding.parties[0].origin.site) != 0;
    };
    std::vector<const Finding*> selected;
    for (const Finding& finding : findings.all()) {
        if (finding.rule.grade == grade && !is_effect(finding)) selected.push_back(&finding);
    }
    return selected;
}

}  // namespace ptosim::machine
