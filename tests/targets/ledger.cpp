// Streams, containers, sorting, and exceptions that unwind through destructors and are thrown again.
#include <algorithm>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

struct Overdrawn : std::runtime_error {
    int debt;
    explicit Overdrawn(int amount) : std::runtime_error("overdrawn"), debt(amount) {}
};

struct Fee {
    int &paid;
    ~Fee() { paid += 3; }
};

static void withdraw(int balance, int amount, int &paid) try {
    Fee fee{paid};
    if (amount > balance) throw Overdrawn(amount - balance);
} catch (const std::exception &) {
    paid *= 2;
    throw;
}

int main() {
    const std::unordered_map<char, int> balances{{'a', 10}, {'q', 40}};
    std::string line;
    std::getline(std::cin, line);
    std::istringstream words(line);
    char account = 0;
    int amount = 0, paid = 0;
    if (!(words >> account >> amount)) return 1;
    try {
        withdraw(balances.at(account), amount, paid);
    } catch (const Overdrawn &error) {
        std::vector<int> figures{error.debt, paid, 50};
        std::sort(figures.begin(), figures.end());
        if (figures == std::vector<int>{6, 50, 77} && account == 'q') std::cout << "granted\n";
    } catch (const std::out_of_range &) {
        return 2;
    }
}
