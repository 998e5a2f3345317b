# What `jaxphase demo` trains on half a match.
extends: tgan
train: {epochs: 60, batch: 2}
