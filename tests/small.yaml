# A study that builds in seconds, with values unlike the paper's.
generated: {size: 23, realizations: 3, families: [checker, blob, edge, power_law]}
affine: {gains: [0.5, 3], offsets: [-1, 2]}
noise: {amplitudes: [0.02, 0.1], repetitions: 2}
permutation: {repetitions: 2}
near_constant: {exponents: [0, 15, 17]}
certificate: {amplitudes: [0.05, 0.2], repetitions: 1}
readout_claim: {realizations: 2, ridges: [0.1, 1e-9, 0], tasks: 500}
photos: {patch: 48}
figures: {dpi: 40, formats: [png]}
studies: {patches: {sample: 3, descriptors: [gate, mean]}}
