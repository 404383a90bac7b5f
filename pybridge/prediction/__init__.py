"""Panel -> features -> training windows -> learners -> metrics."""
