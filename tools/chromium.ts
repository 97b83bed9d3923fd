// The browser that the tests, the benchmark and the screenshot drive.
import { existsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Browser } from 'playwright-core';
import { findOnPath } from './cluster/programs.js';
import { cachePathOf, type Runnable, unpackedWithLibraries } from './debian.js';

const CHROMIUM = {
  program: 'chromium',
  packages: ['chromium'],
  site: 'https://www.chromium.org/getting-involved/download-chromium/',
};
/** Ubuntu's apt has Chromium only as a snap, and its CI runners have Chrome. */
const NAMES = ['chromium', 'google-chrome', 'chromium-browser'];

export async function findChromium(env = process.env): Promise<Runnable> {
  const installed = NAMES.map((name) => findOnPath(name, env)).find(Boolean);
  if (installed) return { program: installed, env: {} };
  const { program, env: variables } = await unpackedWithLibraries(CHROMIUM, 'usr/lib/chromium/chromium', env);

  const root = cachePathOf(CHROMIUM.program, env);
  // With no font at all it draws no text, and fontconfig looks only in the system's folders.
  const fonts = path.join(root, 'fonts.xml');
  const settings = [
    '<include ignore_missing="yes">/etc/fonts/fonts.conf</include>',
    `<dir>${root}/usr/share/fonts</dir>`,
    '<dir prefix="xdg">fonts</dir>',
    `<cachedir>${root}/font-cache</cachedir>`,
  ];
  if (!existsSync(fonts)) writeFileSync(fonts, `<fontconfig>${settings.join('')}</fontconfig>`);
  // PulseAudio keeps a library in a folder of its own, which it names by its absolute path.
  const libraries = (variables.LD_LIBRARY_PATH ?? '')
    .split(path.delimiter)
    .flatMap((folder) => [folder, path.join(folder, 'pulseaudio')]);
  return { program, env: { LD_LIBRARY_PATH: libraries.join(path.delimiter), FONTCONFIG_FILE: fonts } };
}

/** Headless. Playwright's own flags keep it from calling home. */
export async function launchChromium(env = process.env): Promise<Browser> {
  const [{ chromium }, found] = await Promise.all([import('playwright-core'), findChromium(env)]);
  return chromium.launch({
    executablePath: found.program,
    env: { ...env, ...found.env },
    args: ['--disable-gpu', '--disable-quic'],
  });
}
