// The daemon serves `impostor.js`, with the GLSL of `ImpostorShader`.

export const VERTEX: string;
export const FRAGMENT: string;
