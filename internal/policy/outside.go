package policy

import "context"

// Destructive paces and audits, as one more deletion, a change that is made other than through the backend.
func (g *Guard) Destructive(ctx context.Context, action, chatID string, do func() error) error {
	if g.readOnly {
		return errReadOnly
	}
	return g.destroy(ctx, action, chatID, do)
}
