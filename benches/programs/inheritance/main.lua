-- Chains of metatables stand in for inheritance and for the trait.
local function class(parent)
  local methods = setmetatable({}, parent)
  methods.__index = methods
  return methods
end

local Rated = class()

function Rated:rating()
  local worth = self:worth()
  return worth < 1000 and 1 or worth < 5000 and 2 or 3
end

local Account = class(Rated)

function Account:init(balance) self.balance, self.operations = balance, 0 end
function Account:worth() return self.balance end
function Account:fee() return 2 end
function Account:can_pay(amount) return amount <= self.balance end

function Account:deposit(amount)
  self.balance = self.balance + amount
  self.operations = self.operations + 1
end

function Account:withdraw(amount)
  local due = amount + self:fee()
  if not self:can_pay(due) then return false end
  self.balance = self.balance - due
  self.operations = self.operations + 1
  return true
end

function Account:transfer(other, amount)
  if self:withdraw(amount) then other:deposit(amount) end
end

function Account:close_day() self.balance = self.balance + 3 end

local Savings = class(Account)

function Savings:fee() return Account.fee(self) + 3 end

function Savings:close_day()
  Account.close_day(self)
  self:deposit(math.min(math.floor(self.balance / 500), 4))
end

local Checking = class(Account)

function Checking:init(balance)
  Account.init(self, balance)
  self.overdraft = 500
end

function Checking:can_pay(amount) return Account.can_pay(self, amount - self.overdraft) end
function Checking:worth() return Account.worth(self) + self.overdraft end

local Premium = class(Checking)

function Premium:init(balance)
  Checking.init(self, balance)
  self.points = 0
end

function Premium:fee() return 0 end
function Premium:worth() return Checking.worth(self) + math.floor(self.points / 100) end

function Premium:withdraw(amount)
  local paid = Checking.withdraw(self, amount)
  if paid then self.points = self.points + math.floor(amount / 50) end
  return paid
end

local function open_account(number)
  local account = setmetatable({}, ({ Account, Savings, Checking, Premium })[number % 4 + 1])
  account:init(1000 + number * 7)
  return account
end

local function main(n)
  local accounts = {}
  for number = 0, 499 do accounts[number + 1] = open_account(number) end
  local seed, ratings = 1, 0
  for _ = 1, n do
    for _, account in ipairs(accounts) do
      seed = (seed * 75 + 74) % 65537
      account:transfer(accounts[seed % #accounts + 1], seed % 300)
    end
    for _, account in ipairs(accounts) do
      account:close_day()
      ratings = ratings + account:rating()
    end
  end
  local worth, operations = 0, 0
  for _, account in ipairs(accounts) do
    worth = worth + account:worth()
    operations = operations + account.operations
  end
  print(string.format("%d %d %d", worth, operations, ratings))
end

main(tonumber(arg[1]))
