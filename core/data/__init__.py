"""Tables on their way from typed columns to the numbers that learners see."""
