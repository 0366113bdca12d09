package sqlite

import (
	"context"
	"database/sql"
	"sync"
)

// maxKeptArguments tells the few fixed statements from those that list values, whose texts are countless.
const maxKeptArguments = 8

// Prepared keeps the statements that it runs, since compiling a small one costs more than running it.
type Prepared struct {
	DB         *sql.DB
	statements sync.Map
}

// QueryContext implements Querier.
func (p *Prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if len(args) > maxKeptArguments {
		return p.DB.QueryContext(ctx, query, args...)
	}
	statement, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (p *Prepared) statement(ctx context.Context, text string) (*sql.Stmt, error) {
	kept, ok := p.statements.Load(text)
	if !ok {
		statement, err := p.DB.PrepareContext(ctx, text)
		if err != nil {
			return nil, err
		}
		if kept, ok = p.statements.LoadOrStore(text, statement); ok {
			_ = statement.Close()
		}
	}
	return kept.(*sql.Stmt), nil
}
