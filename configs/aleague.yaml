# The A-League benchmark: four default networks on its five training matches, averaged.
# docs/results.md has its time and scores.
#   jaxphase train aleague --data DIR --out RUN && jaxphase evaluate RUN --data DIR
extends: tgan
train: {members: 4}
decode: {prior: 0.5}
split:
  train: [1886347, 1899585, 1953632, 2011166, 2013725]
  validation: []
  test: [1996435, 2017461]
