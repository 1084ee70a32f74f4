// The tour in C++, as far as Debian's libc++ for WASI goes: it has no file streams and no threads.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

int main(int count, char **words) {
    const std::vector<std::string> arguments(words, words + count);
    std::cout << "arguments: " << arguments.at(1) << '|' << arguments.at(2) << '\n';
    std::cout << "greeting: " << std::getenv("GREETING") << '\n';
    const std::string input(std::istreambuf_iterator<char>(std::cin), {});
    std::cout << "stdin: " << input.size() << " bytes\n";

    std::vector<int> primes;
    for (int number = 2; number < 200000; number++) {
        auto end =
            std::partition_point(primes.begin(), primes.end(), [&](int prime) { return prime <= number / prime; });
        if (std::none_of(primes.begin(), end, [&](int prime) { return number % prime == 0; })) primes.push_back(number);
    }
    std::cout << "primes: " << primes.size() << std::endl;
    return 7;
}
