"""The Review tab: the proposals that await a decision."""
