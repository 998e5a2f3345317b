# The shipped shot model, for a few matches: small, and leaning on outcomes that are denser than shots.
#   jaxphase train shot-small --data DIR --out RUN
extends: shot
graph: {layers: 1, width: 32}
temporal: {width: 32, dropout: 0.3}
loss: {auxiliary: 4.0, blend: 0.75}
train: {batch: 2, members: 3}
