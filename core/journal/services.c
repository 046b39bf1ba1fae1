#include "journal/services.h"

void services_put_list(struct buffer *out, uint64_t service)
{
    PUT(out,
        SQL "SELECT fact, CAST(value AS TEXT), CAST(learned_at AS TEXT) FROM cairn_services "
            "WHERE service = ?" BIND,
        service);
}

void services_save(struct draft *draft, uint64_t service, const char *fact, uint64_t value)
{
    PUT(&draft->index,
        CREATE_SERVICES SQL "INSERT OR REPLACE INTO cairn_services VALUES (?, ?, " NUMBER
                            ", " NUMBER ")" BIND,
        service, BIND, fact, BIND, value, BIND, draft->time);
}
