"""All that knows which hardware this is: devices, meshes, compiler options and fused sums."""
