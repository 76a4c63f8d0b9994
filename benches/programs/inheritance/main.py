import sys


class Rated:
    def rating(self):
        worth = self.worth()
        return 1 if worth < 1000 else 2 if worth < 5000 else 3


class Account(Rated):
    def __init__(self, balance):
        self.balance = balance
        self.operations = 0

    def worth(self):
        return self.balance

    def fee(self):
        return 2

    def can_pay(self, amount):
        return amount <= self.balance

    def deposit(self, amount):
        self.balance += amount
        self.operations += 1

    def withdraw(self, amount):
        due = amount + self.fee()
        if not self.can_pay(due):
            return False
        self.balance -= due
        self.operations += 1
        return True

    def transfer(self, other, amount):
        if self.withdraw(amount):
            other.deposit(amount)

    def close_day(self):
        self.balance += 3


class Savings(Account):
    def fee(self):
        return super().fee() + 3

    def close_day(self):
        super().close_day()
        self.deposit(min(self.balance // 500, 4))


class Checking(Account):
    def __init__(self, balance):
        super().__init__(balance)
        self.overdraft = 500

    def can_pay(self, amount):
        return super().can_pay(amount - self.overdraft)

    def worth(self):
        return super().worth() + self.overdraft


class Premium(Checking):
    def __init__(self, balance):
        super().__init__(balance)
        self.points = 0

    def fee(self):
        return 0

    def worth(self):
        return super().worth() + self.points // 100

    def withdraw(self, amount):
        paid = super().withdraw(amount)
        if paid:
            self.points += amount // 50
        return paid


def open_account(number):
    return (Account, Savings, Checking, Premium)[number % 4](1000 + number * 7)


def main(n):
    accounts = [open_account(number) for number in range(500)]
    seed = 1
    ratings = 0
    for _ in range(n):
        for account in accounts:
            seed = (seed * 75 + 74) % 65537
            account.transfer(accounts[seed % len(accounts)], seed % 300)
        for account in accounts:
            account.close_day()
            ratings += account.rating()
    print(sum(a.worth() for a in accounts), sum(a.operations for a in accounts), ratings)


main(int(sys.argv[1]))
