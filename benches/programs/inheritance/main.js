// A base class stands in for the trait.
class Rated {
  rating() {
    const worth = this.worth();
    return worth < 1000 ? 1 : worth < 5000 ? 2 : 3;
  }
}

class Account extends Rated {
  constructor(balance) {
    super();
    this.balance = balance;
    this.operations = 0;
  }
  worth() { return this.balance; }
  fee() { return 2; }
  canPay(amount) { return amount <= this.balance; }
  deposit(amount) {
    this.balance += amount;
    this.operations++;
  }
  withdraw(amount) {
    const due = amount + this.fee();
    if (!this.canPay(due)) return false;
    this.balance -= due;
    this.operations++;
    return true;
  }
  transfer(other, amount) {
    if (this.withdraw(amount)) other.deposit(amount);
  }
  closeDay() { this.balance += 3; }
}

class Savings extends Account {
  fee() { return super.fee() + 3; }
  closeDay() {
    super.closeDay();
    this.deposit(Math.min(Math.floor(this.balance / 500), 4));
  }
}

class Checking extends Account {
  overdraft = 500;
  canPay(amount) { return super.canPay(amount - this.overdraft); }
  worth() { return super.worth() + this.overdraft; }
}

class Premium extends Checking {
  points = 0;
  fee() { return 0; }
  worth() { return super.worth() + Math.floor(this.points / 100); }
  withdraw(amount) {
    const paid = super.withdraw(amount);
    if (paid) this.points += Math.floor(amount / 50);
    return paid;
  }
}

function openAccount(number) {
  return new [Account, Savings, Checking, Premium][number % 4](1000 + number * 7);
}

function main(n) {
  const accounts = [];
  for (let number = 0; number < 500; number++) accounts.push(openAccount(number));
  let seed = 1, ratings = 0;
  for (let day = 0; day < n; day++) {
    for (const account of accounts) {
      seed = (seed * 75 + 74) % 65537;
      account.transfer(accounts[seed % accounts.length], seed % 300);
    }
    for (const account of accounts) {
      account.closeDay();
      ratings += account.rating();
    }
  }
  let worth = 0, operations = 0;
  for (const account of accounts) {
    worth += account.worth();
    operations += account.operations;
  }
  console.log(`${worth} ${operations} ${ratings}`);
}

main(Number(process.argv[2]));
