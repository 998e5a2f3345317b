# The default model on the A-League benchmark's split. docs/results.md has its time and scores.
#   jaxphase train aleague --data DIR --out RUN && jaxphase evaluate RUN --data DIR
extends: tgan
split:
  train: [1886347, 1899585, 1953632, 2011166]
  validation: [2013725]
  test: [1996435, 2017461]
