# The A-League benchmark: three default networks on its five training matches, averaged.
# docs/results.md has its time and scores.
#   jaxphase train aleague --data DIR --out RUN && jaxphase evaluate RUN --data DIR
extends: tgan
train: {members: 3}
decode: {prior: 0.1}
split:
  train: [1886347, 1899585, 1953632, 2011166, 2013725]
  validation: []
  test: [1996435, 2017461]
