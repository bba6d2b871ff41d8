#if has_bias
@group(0) @binding(2) var<storage, read> bias: array<scalar>;
fn bias_of(feature: u32) -> f32 { return f32(bias[feature]); }
#else
fn bias_of(feature: u32) -> f32 { return 0.0; }
#endif
