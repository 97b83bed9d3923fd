export * as explain from './explain.js';
export * as importing from './import.js';
export * as init from './init.js';
export * as install from './install.js';
export * as list from './list.js';
export * as render from './render.js';
export * as setImage from './set-image.js';
export * as validate from './validate.js';
