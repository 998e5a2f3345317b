# Gradient boosting on the default phase model's features, with the same decoder.
model: boosting
decode: {switch_cost: 0.5}
