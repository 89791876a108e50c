base: &base
  lr: 1e-3  # rate
  name: "x"
model:
  <<: *base
  sizes: [1, {a: b}]
lr: !!float 1
text: |
  two
  lines
