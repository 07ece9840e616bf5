// Writes JSON.
#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

#include "text.hpp"

namespace ptosim::machine {

class Json {
  public:
    template <typename Fill>
    Json& object(Fill&& fill) {
        return nest('{', '}', fill);
    }
    template <typename Fill>
    Json& list(Fill&& fill) {
        return nest('[', ']', fill);
    }
    // A list with one object for each item.
    template <typename Items, typename Fill>
    Json& objects(const Items& items, Fill&& fill) {
        return list([&] {
            for (const auto& item : items) object([&] { fill(item); });
        });
    }

    Json& key(const char* name) {
        value(name);
        text_ += ':';
        return *this;
    }
    template <typename Value>
    Json& field(const char* name, const Value& content) {
        return key(name).value(content);
    }

    template <typename Value>
    Json& value(const Value& content) {
        separate();
        if constexpr (std::is_same_v<Value, bool>) {
            text_ += content ? "true" : "false";
        } else if constexpr (std::is_arithmetic_v<Value>) {
            char digits[32];
            text_.append(digits, std::to_chars(digits, digits + sizeof digits, content).ptr);
        } else {
            quote(content);
        }
        return *this;
    }

    const std::string& text() const { return text_; }

  private:
    void separate() {
        if (!text_.empty() && text_.back() != '{' && text_.back() != '[' && text_.back() != ':') text_ += ',';
    }
    template <typename Fill>
    Json& nest(char open, char close, Fill& fill) {
        separate();
        text_ += open;
        fill();
        text_ += close;
        return *this;
    }
    void quote(std::string_view content) {
        text_ += '"';
        for (const unsigned char letter : content) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                text_ += formatted("\\u%04x", letter);
            } else {
                text_ += static_cast<char>(letter);
            }
        }
        text_ += '"';
    }

    std::string text_;
};

}  // namespace ptosim::machine
