# Shots: gradient boosting on the columns of `logistic`.
model: shot-boosting
