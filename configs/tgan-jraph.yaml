# The default model written plainly, with Jraph and stock Flax layers: the example to copy.
#   jaxphase train tgan-jraph --data DIR --out RUN
model: tgan-jraph
