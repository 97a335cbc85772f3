-- queries.sql for Firebird 3.0.
select o.status, count(*), sum(l.quantity * l.price)
from orders o join order_lines l on l.order_id = o.id
where o.placed >= date '2024-01-01'
group by o.status;

select c.name, (select max(o.placed) from orders o where o.customer_id = c.id)
from customers c;

set term ^ ;
execute block returns (unordered integer) as
begin
  select count(*) from customers c where not exists (select 1 from orders o where o.customer_id = c.id) into :unordered;
  suspend;
end^
set term ; ^
