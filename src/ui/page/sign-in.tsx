import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { keepToken, storedToken } from './data/token.js';
import { Heading } from './parts/heading.js';

/** The address stays, so a shared link leads to its view once there is a token. */
export function SignIn(): VNode {
  const [text, setText] = useState('');
  const submit = (event: Event): void => {
    event.preventDefault();
    keepToken(text);
    location.reload();
  };
  return (
    <form class="card sign-in" onSubmit={submit}>
      <Heading title="A token is needed" />
      {storedToken() && (
        <p>
          The token that this browser has was refused. Each start of <code>aldente ui</code> makes a new one.
        </p>
      )}
      <p>
        Open the link that <code>aldente ui</code> printed, or paste it here. For a daemon's page, ask whoever runs it
        for its <code>ALDENTE_UI_TOKEN</code>.
      </p>
      <label for="token">Token or link</label>
      <div class="filters">
        <input
          id="token"
          type="password"
          required
          autocomplete="off"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <button type="submit" class="button">
          Continue
        </button>
      </div>
    </form>
  );
}
