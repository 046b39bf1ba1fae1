#include "journal/services.h"

void services_put_list(struct buffer *out, uint64_t service)
{
    PUT_SQL(out, SQL_LIST_FACTS, service);
}

void services_save(struct draft *draft, uint64_t service, const char *fact, uint64_t value)
{
    PUT_SQL(&draft->index, SQL_SAVE_FACT, service, fact, value, draft->time, value);
}
