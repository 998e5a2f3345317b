# The default phase model for live use: nothing that it says of a frame depends on what comes over 1 s later.
# docs/results.md has its scores.
#   jaxphase train live --data DIR --out RUN
extends: tgan
features: live
train: {row: 64, batch: 8, members: 2}
decode: {boundary: 0.05, switch_cost: 0.1, prior: 0.1}
