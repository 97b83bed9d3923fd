import { render } from 'preact';
import { followLinks } from './address.js';
import { App } from './app.js';
import { takeTokenFromAddress } from './data/token.js';
import { Clock } from './parts/time.js';

takeTokenFromAddress();
followLinks();
render(
  <Clock>
    <App />
  </Clock>,
  document.body,
);
