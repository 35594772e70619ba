// Each object's colour, as in the server's own overlays.

const COLOURS = await (await fetch("ui/colours.json")).json();

export const colourOf = (number) => COLOURS[(number - 1) % COLOURS.length];
