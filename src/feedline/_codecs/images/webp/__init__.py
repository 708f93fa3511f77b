"""WebP. `kernels` calls libwebp from a chain, for still images; `codec` takes the rest."""
