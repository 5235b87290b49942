// Uses the standard containers, exceptions, a mutex, and objects with constructors.
#include <barecount.h>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

BC_PARAM(is_caught, "1,0");
BC_OUTPUT(total, "");

namespace
{
const std::vector<std::string> words = {"a word that is too long for the string itself", "b", "b"};
thread_local std::string last_error = "none";
std::mutex mutex;
} // namespace

void bc_once()
{
    std::cout << words.size() << " words" << std::endl;
}

void bc_body()
{
    const std::lock_guard<std::mutex> lock(mutex);
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++;
    try {
        total = counts.at("b") + counts.size();
        throw std::runtime_error("thrown");
    } catch (const std::runtime_error &error) {
        last_error = error.what();
        if (!is_caught)
            throw;
    }
}

bool bc_check()
{
    return last_error == "thrown";
}
