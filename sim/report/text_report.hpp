// The report for a C++ program, on standard error.
#pragma once

#include <unistd.h>

#include "../host/call_chains.hpp"
#include "../machine/run.hpp"
#include "selection.hpp"

namespace ptosim::machine {

inline std::string shell_quoted(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

// FILE:LINE if the program was built with -g and addr2line is installed, and otherwise MODULE+OFFSET.
inline std::string source_line(const void* site) {
    const void* const* chain = CallChains::find(site);
    const int64_t address = host_address(chain ? chain[0] : site) - 1;
    const Segment segment = segment_at(address);
    if (segment.span.empty()) return "<unknown>";
    const std::string module = *segment.path ? segment.path : formatted("/proc/%d/exe", getpid());
    const std::string offset = formatted("0x%llx", static_cast<unsigned long long>(address - segment.load_offset));
    char line[4096] = "";
    if (FILE* tool = popen(("addr2line -e " + shell_quoted(module) + " " + offset + " 2>/dev/null").c_str(), "r")) {
        if (!std::fgets(line, sizeof line, tool)) line[0] = '\0';
        pclose(tool);
    }
    const std::string found = line;
    if (found.empty() || found.find('?') != std::string::npos) {
        return (*segment.path ? module : "<program>") + "+" + offset;
    }
    return found.substr(0, std::min(found.find(" (discriminator"), found.find('\n')));
}

inline void print_finding(const Run& run, const Finding& finding) {
    const std::string place = finding.parties.empty() ? "<unknown>" : source_line(finding.parties[0].origin.site);
    std::string text =
        formatted("%s: %s: %s: %s", place.c_str(), finding.rule.grade == Grade::Error ? "error" : "warning",
                  label(finding.rule.kind), finding.message.c_str());
    text += finding.count > 1 ? " (" + std::to_string(finding.count) + " times)\n" : "\n";
    for (const Party& party : finding.parties) {
        const uint32_t devices = run.launch.devices;
        text += formatted("%s: note: %s %s (", source_line(party.origin.site).c_str(), party.origin.name,
                          party.action.c_str());
        if (devices > 1) text += formatted("device %u, ", party.actor.block % devices);
        text += formatted("block %u, %s, PIPE_%s, execution %u)\n", party.actor.block / devices,
                          label(party.actor.seat), label(party.actor.pipe), party.origin.execution);
    }
    if (!finding.cure.empty()) text += place + ": note: " + finding.cure + "\n";
    std::fputs(text.c_str(), stderr);
}

inline void print_findings(const Run& run) {
    for (const Grade grade : {Grade::Error, Grade::Warning}) {
        for (const Finding* finding : select_findings(run.findings, grade)) print_finding(run, *finding);
    }
}

}  // namespace ptosim::machine
