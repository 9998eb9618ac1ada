# The images that a real test node holds. `./dev exec` names this file in PADDOCK_VALUES, for `paddock migrate`.
image:
  tag: dev
  pullPolicy: Never
