# The default phase model, with every setting at its default.
#   jaxphase train tgan --data DIR --out RUN
model: tgan
