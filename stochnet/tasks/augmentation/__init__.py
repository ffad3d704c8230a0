"""Ways to vary training examples, one file for each task. Sampling and scoring never use them."""
