# Shots: logistic regression on each step's global features and team summaries.
model: logistic
