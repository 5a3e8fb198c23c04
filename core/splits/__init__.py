"""Compare the splits of one node, as a textbook does, with the learners' own code."""
