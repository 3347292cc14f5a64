/** Config text for agent `a1` from `{ sources: { r1: { type, ... } }, channels, sinks, sinkgroups }`. */
export function configText(kinds) {
  return Object.entries(kinds)
    .flatMap(([kind, components]) => [
      `a1.${kind} = ${Object.keys(components).join(' ')}`,
      ...Object.entries(components).flatMap(([name, properties]) =>
        Object.entries(properties).map(([key, value]) => `a1.${kind}.${name}.${key} = ${value}`),
      ),
    ])
    .join('\n');
}
